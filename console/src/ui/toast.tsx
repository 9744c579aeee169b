import { createStore } from "../store";

const SHOWN_MS = 4000;
const message = createStore("");
let timer: ReturnType<typeof setTimeout> | undefined;

export function notify(text: string): void {
  message.set(text);
  clearTimeout(timer);
  timer = setTimeout(() => message.set(""), SHOWN_MS);
}

export function Toast() {
  const text = message.use();
  return <div role="status">{text && <div className="toast">{text}</div>}</div>;
}
