// Checks a server's messages against the protocol's published JSON schemas.
import assert from "node:assert/strict";
import fs from "node:fs";
import vm from "node:vm";

import Ajv from "ajv";
import Ajv2020 from "ajv/dist/2020.js";

const REVISIONS = ["2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"];
const TYPES = {
  "initialize": "InitializeResult",
  "ping": "EmptyResult",
  "server/discover": "DiscoverResult",
  "subscriptions/listen": "SubscriptionsListenResult",
  "tools/call": "CallToolResult",
  "tools/list": "ListToolsResult",
};

// The shortest text from the start that is a whole object.
function leadingLiteral(text) {
  for (const { index } of text.matchAll(/\}\}\}[,;]/g)) {
    try {
      return JSON.parse(vm.runInNewContext(`JSON.stringify(${text.slice(0, index + 3)})`));
    } catch (error) {
      if (error.name !== "SyntaxError") throw error;
    }
  }
  assert.fail("the schema has no end");
}

// On npm, the schemas are found only as literals in the bundle of the official conformance suite.
function loadSchemas() {
  const path = "node_modules/@modelcontextprotocol/conformance/dist/index.js";
  const bundle = fs.readFileSync(new URL(path, import.meta.url), "utf8");
  const starts = [...bundle.matchAll(/\{\$schema:`[^`]+`,(definitions|\$defs):\{Annotations:/g)];
  const schemas = starts.map(({ index }) => leadingLiteral(bundle.slice(index)));
  const marks = ["JSONRPCBatchResponse", "ElicitRequest", "CreateTaskResult", "DiscoverResult"];

  assert.equal(schemas.length, REVISIONS.length);
  schemas.forEach((schema, i) => assert.ok(marks[i] in (schema.$defs ?? schema.definitions)));
  return new Map(REVISIONS.map((revision, i) => [revision, schemas[i]]));
}

const schemas = loadSchemas();

export const hasSchema = (revision) => schemas.has(revision);

// `sent` and `received` are the messages of one session, as the client saw them.
export function checkMessages(revision, sent, received) {
  const schema = schemas.get(revision);
  const ajv = new (schema.$defs ? Ajv2020 : Ajv)({ strict: false, validateFormats: false });
  const check = (type, value) => assert.ok(
    ajv.validate(`mcp#/${schema.$defs ? "$defs" : "definitions"}/${type}`, value),
    `${type}: ${ajv.errorsText()} in ${JSON.stringify(value)}`);
  const methods = new Map(sent.flat().map((message) => [message.id, message.method]));

  ajv.addSchema(schema, "mcp");
  assert.throws(() => check("CallToolResult", { content: [{ type: "text" }] }), /CallToolResult/);
  for (const line of received) check("JSONRPCMessage", line);
  for (const message of received.flat()) {
    if (message.method) check("ServerNotification", message);
    if (message.result) check(TYPES[methods.get(message.id)], message.result);
    if (message.error?.code === -32022) check("UnsupportedProtocolVersionError", message);
  }
}
