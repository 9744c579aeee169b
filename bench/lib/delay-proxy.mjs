// node delay-proxy.mjs PORT MS: passes TCP on to a loopback port, and holds back what returns for so long.
import { once } from "node:events";
import { connect, createServer } from "node:net";

const [port, delayMs] = process.argv.slice(2).map(Number);

const server = createServer({ noDelay: true }, (client) => {
  const target = connect({ port, host: "127.0.0.1", noDelay: true });
  client.pipe(target);
  // Timers of one length fire in the order in which they were set.
  target.on("data", (chunk) => setTimeout(() => client.write(chunk), delayMs));
  target.on("close", () => setTimeout(() => client.end(), delayMs));
  client.on("close", () => target.destroy());
  for (const socket of [client, target]) socket.on("error", () => socket.destroy());
});
await once(server.listen({ port: 0, host: "127.0.0.1" }), "listening");
console.log(JSON.stringify({ port: server.address().port }));
