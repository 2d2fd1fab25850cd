// server.js PORT: the routes of work.py. It has no signal handler, so TERM ends it at once.
const fs = require("fs");
const { setTimeout: sleep } = require("timers/promises");

require("http")
  .createServer(async (request, response) => {
    if (request.url === "/hold") {
      fs.writeFileSync("started", "");
      while (!fs.existsSync("finish")) await sleep(20);
    } else if (request.url.startsWith("/stream/")) {
      for (let left = Number(request.url.split("/").pop()); left > 0; left--) {
        response.write(" ");
        await sleep(100);
      }
    } else {
      await sleep(Number(request.url.split("/").pop()));
    }
    response.end("finished");
  })
  .listen(Number(process.argv[2]), "127.0.0.1");
