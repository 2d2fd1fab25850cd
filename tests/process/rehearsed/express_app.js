// Usage: node express_app.js PORT LOG. It knows nothing of ebbtide, and has no signal handler.
const { appendFileSync } = require("node:fs");
const express = require("express");

const [port, log] = process.argv.slice(2);
express()
  .get("/:delay", (request, response) =>
    setTimeout(() => {
      appendFileSync(log, "served\n");
      response.send("ok");
    }, Number(request.params.delay)),
  )
  .listen(port, "127.0.0.1");
