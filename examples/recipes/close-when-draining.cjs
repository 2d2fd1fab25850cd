// Makes every HTTP/1 server in a Node process answer with "Connection: close" while ebbtide drains.
// The application needs no change:
//
//   NODE_OPTIONS="--require /app/close-when-draining.cjs"
"use strict";

const { existsSync, statSync } = require("node:fs");
const { ServerResponse } = require("node:http");

const { EBBTIDE_MARK_FILE, EBBTIDE_DEFAULT_MARK_FILE } = process.env;
const markFile = EBBTIDE_MARK_FILE || EBBTIDE_DEFAULT_MARK_FILE || "/tmp/draining";
const started = Date.now();
const { writeHead } = ServerResponse.prototype;

// A mark that is older than this process is from before a restart of the container.
const isDraining = () =>
  existsSync(markFile) && statSync(markFile, { throwIfNoEntry: false })?.mtimeMs >= started;

// Node calls writeHead for every response, also when the application does not. Checking here
// covers a request that began before the drain did.
ServerResponse.prototype.writeHead = function (status, ...rest) {
  if (status !== 101 && !this.headersSent && isDraining()) {
    this.setHeader("Connection", "close");
  }
  return writeHead.call(this, status, ...rest);
};
