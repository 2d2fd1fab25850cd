// Makes every HTTP/1 server in a Node process answer with "Connection: close" while ebbtide's mark
// file exists. The application needs no change:
//
//   NODE_OPTIONS="--require /app/close-when-draining.cjs"
"use strict";

const { existsSync } = require("node:fs");
const { ServerResponse } = require("node:http");

const markFile = process.env.EBBTIDE_MARK_FILE || "/tmp/draining";
const { writeHead } = ServerResponse.prototype;

// Node calls writeHead for every response, also when the application does not. Checking here
// covers a request that began before the drain did.
ServerResponse.prototype.writeHead = function (status, ...rest) {
  if (status !== 101 && !this.headersSent && existsSync(markFile)) {
    this.setHeader("Connection", "close");
  }
  return writeHead.call(this, status, ...rest);
};
