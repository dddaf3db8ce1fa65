// `cdktf get` names its jsii assembly after the provider, so the jsii kernel's
// require.resolve("tls") finds Node's own tls module. This gives it the assembly.
const Module = require("node:module");
const path = require("node:path");

const resolve = Module._resolveFilename;
Module._resolveFilename = function (request, parent, isMain, options) {
  if (request === "tls" && options?.paths) {
    request = path.join(options.paths[0], "node_modules", "tls");
  }
  return resolve.call(this, request, parent, isMain, options);
};
