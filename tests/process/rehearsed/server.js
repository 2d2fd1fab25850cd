// Usage: node server.js PORT LOG [HABIT...]
//
// Answers /N after N milliseconds, and appends a line to LOG for each request that it answers
// ("served") or breaks on purpose ("broken"). With no habit it has no signal handler. With
// $CERT and $KEY it speaks TLS.
const { appendFileSync, readFileSync } = require("node:fs");

const [port, log, ...habits] = process.argv.slice(2);
const has = (habit) => habits.includes(habit);
let requests = 0;
let running = 0;

const faults = {
  resets: (response) => response.socket.destroy(),
  cuts: (response) => response.writeHead(200, { "Content-Length": 9 }).write("ok", () => response.socket.end()),
  fails: (response) => response.writeHead(503).end(),
};

const { CERT, KEY } = process.env;
const tls = CERT ? { cert: readFileSync(CERT), key: readFileSync(KEY) } : {};

const server = require(CERT ? "node:https" : "node:http").createServer(tls, (request, response) => {
  const fault = faults[habits.find((habit) => habit in faults)];
  if (fault && ++requests % 7 === 0) {
    appendFileSync(log, "broken\n");
    return fault(response);
  }
  if (has("endless")) return response.write("more");
  if (has("one-at-a-time") && running > 0) return faults.fails(response);
  running++;
  setTimeout(() => {
    running--;
    appendFileSync(log, "served\n");
    if (has("hangs-up")) {
      // The reply promises to keep the connection, and the server closes it all the same.
      request.socket.end("HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok");
    } else {
      response.end("ok");
    }
  }, Number(request.url.slice(1)));
});
server.keepAliveTimeout = 600_000;
server.listen(port, "127.0.0.1");

function drain(seconds) {
  server.close(() => setTimeout(() => process.exit(0), seconds * 1000));
  setInterval(() => server.closeIdleConnections(), 20);
}

if (has("drains")) process.on("SIGTERM", () => drain(0));
if (has("lingers")) process.on("SIGTERM", () => drain(2));
if (has("wants-usr2")) process.on("SIGTERM", () => {}).on("SIGUSR2", () => drain(0));
if (has("aborts")) process.on("SIGTERM", () => process.abort());
