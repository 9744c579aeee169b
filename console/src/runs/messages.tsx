import type { Message } from "../api/types";
import { visible } from "../i18n/format";
import { word } from "../i18n/words";

export const Messages = ({ messages }: { messages: Message[] }) => (
  <ol className="messages">
    {messages.map(({ role, by, tool, text, content, calls = [] }, index) => (
      // biome-ignore lint/suspicious/noArrayIndexKey: a conversation only grows.
      <li key={index} className={role}>
        <span className="muted small">{visible(by ?? tool ?? word(role))}</span>
        {text && <p className="lines">{visible(text)}</p>}
        {content && <code>{visible(content)}</code>}
        {calls.length > 0 && (
          <code className="lines">{visible(calls.map((call) => `${call.tool}(${call.arguments})`).join("\n"))}</code>
        )}
      </li>
    ))}
  </ol>
);
