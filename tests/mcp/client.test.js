// An agent's session with `cordon mcp`, through the official client of each revision.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { tmpdir } from "node:os";
import { test } from "node:test";

import { checkMessages, hasSchema } from "./schemas.js";

const { CORDON, EXAMPLE } = process.env;

const version1 = (name) => ({ main: `${name}/client/index.js`, stdio: `${name}/client/stdio.js` });
const version2 = (mode) => ({
  main: "@modelcontextprotocol/client",
  stdio: "@modelcontextprotocol/client/stdio",
  versionNegotiation: { mode },
});
const CLIENTS = [
  ["2026-07-28", version2("auto")],
  ["2025-11-25", version2("legacy")],
  ["2025-11-25", version1("@modelcontextprotocol/sdk")],
  ["2025-06-18", version1("sdk-2025-06-18")],
  ["2025-03-26", version1("sdk-2025-03-26")],
  ["2024-11-05", version1("sdk-2024-11-05")],
];

function makeProject() {
  const root = fs.realpathSync(fs.mkdtempSync(`${tmpdir()}/cordon-test-`));
  const project = `${root}/project`;
  const env = { PATH: "/usr/local/bin:/usr/bin:/bin", CORDON_STATE_DIR: `${root}/state` };

  for (const name of ["Makefile", "hello.c"]) fs.cpSync(`${EXAMPLE}/${name}`, `${project}/${name}`);
  fs.writeFileSync(`${project}/.env`, "secret");
  return {
    root, project, env,
    cordon: (words, input) => execFileSync(CORDON, words, { env, input, encoding: "utf8" }),
  };
}

// The messages as they pass the pipes, before the client has dropped or filled in anything.
function record(transport) {
  const log = { sent: [], chunks: [] };
  const { send, start } = transport;

  transport.send = (message, ...rest) => {
    log.sent.push(message);
    return send.call(transport, message, ...rest);
  };
  transport.start = async () => {
    await start.call(transport);
    transport._process.stdout.on("data", (chunk) => log.chunks.push(chunk));
  };
  return log;
}

const parseLines = (text) => text.trimEnd().split("\n").map((line) => JSON.parse(line));

async function session(t, revision, { main, stdio, versionNegotiation }) {
  const { Client } = await import(main);
  const { StdioClientTransport } = await import(stdio);
  const { root, project, env, cordon } = makeProject();
  const before = fs.readdirSync(project);
  const client = new Client({ name: "test", version: "1" }, { capabilities: {}, versionNegotiation });
  const args = ["mcp", "-C", project, "--name", "agent"];
  const transport = new StdioClientTransport({ command: CORDON, args, env, cwd: "/" });
  const log = record(transport);
  const call = (name, values = {}, options = {}) =>
    client.callTool({ name, arguments: values }, ...(versionNegotiation ? [] : [undefined]), options);
  const text = async (name, values, options) => {
    const result = await call(name, values, options);
    assert.equal(result.isError, false, JSON.stringify(result));
    return result.content[0].text;
  };

  t.after(async () => {
    await client.close();
    fs.rmSync(root, { recursive: true });
  });
  await client.connect(transport);

  await t.test("lists the tools", async () => {
    assert.equal((await client.listTools()).tools.length, 14);
  });

  await t.test("finds, edits and builds", async () => {
    assert.equal(await text("list_files", { glob: "*.c" }), "hello.c\n");
    assert.match(await text("search_files", { pattern: "int main" }), /^hello.c:\d+:/);
    await Promise.all([1, 2, 3].map((number) => text("edit_file",
      { path: "hello.c", old_string: "int main", new_string: `/* ${number} */ int main` })));
    assert.match(await text("read_file", { path: "hello.c" }), /1 \*\/ .* 2 \*\/ .* 3 \*\//);
    assert.match(await text("run_command", { command: "make test" }), /1 passed/);
  });

  await t.test("starts a server, reaches it, and stops it", async () => {
    await text("write_file", { path: "site/index.html", content: "served\n" });
    const command = "python3 -u -m http.server -b 127.0.0.1 -d site 8000";
    const { id } = (await call("start_command", { command })).structuredContent;
    await text("command_output", { id, wait_for: "Serving" });
    const reply = await call("run_command", { command: "curl -s 127.0.0.1:8000" });
    assert.deepEqual(reply.structuredContent, { exit_status: 0, stdout: "served\n", stderr: "" });
    assert.match(await text("list_commands"), /still running/);
    assert.match(await text("stop_command", { id }), /GET \/ /);
  });

  await t.test("sees its changes and its denials", async () => {
    assert.match(await text("diff"), /^\+served$/m);
    assert.equal((await call("read_file", { path: ".env" })).isError, true);
    assert.equal(JSON.parse(await text("denials"))[0].object, `${project}/.env`);
    await assert.rejects(call("apply"), /no such tool/);
  });

  await t.test("hears of a call's progress, and gives up on it", async () => {
    const abort = new AbortController();
    const steps = [];
    const onprogress = ({ progress }) => steps.push(progress) === 2 && abort.abort("enough");
    const slow = call("run_command", { command: "sleep 600" }, { onprogress, signal: abort.signal });
    if (revision < "2026") await client.ping();
    await assert.rejects(slow);
    assert.ok(steps[0] < steps[1]);
    assert.equal(await text("read_file", { path: "site/index.html" }), "served\n");
  });

  await t.test("leaves the changes for review, and the project as it was", async () => {
    const ended = new Promise((resolve) => transport._process.once("exit", resolve));
    // The oldest clients report their own killing of the server as an error.
    transport._process.on("error", () => {});
    await client.close();
    assert.equal(await ended, 0);
    assert.equal(JSON.parse(cordon(["ls", "--json"]))[0].state, "kept");
    assert.match(cordon(["diff", "agent", "--name-status"]), /site\/index.html/);
    assert.deepEqual(fs.readdirSync(project), before);
  });

  await t.test("has spoken that revision", () => {
    const received = parseLines(Buffer.concat(log.chunks).toString());
    const named = log.sent[0].params?._meta?.["io.modelcontextprotocol/protocolVersion"];
    assert.equal(named ?? received[0].result.protocolVersion, revision);
    if (hasSchema(revision)) checkMessages(revision, log.sent, received);
  });
}

for (const [revision, client] of CLIENTS)
  test(`${revision} with ${client.main}`, (t) => session(t, revision, client));

test("what those sessions leave out fits the schemas too", (t) => {
  const { root, project, cordon } = makeProject();
  const request = (id, method, params = {}) => ({ jsonrpc: "2.0", id, method, params });
  const meta = (version) => ({
    "io.modelcontextprotocol/protocolVersion": version,
    "io.modelcontextprotocol/clientCapabilities": {},
  });
  const check = (revision, count, ...sent) => {
    const input = sent.map((message) => JSON.stringify(message)).join("\n");
    const received = parseLines(cordon(["mcp", "-C", project, "--rm"], input));
    assert.equal(received.length, count);
    checkMessages(revision, sent, received);
  };

  t.after(() => fs.rmSync(root, { recursive: true }));
  check("2026-07-28", 5,
    request(1, "server/discover", { _meta: meta("2026-07-28") }),
    request(2, "server/discover", { _meta: meta("2099-01-01") }),
    request(3, "subscriptions/listen", { _meta: meta("2026-07-28"), notifications: {} }),
    "no request");
  check("2025-03-26", 2,
    request(1, "initialize", { protocolVersion: "2025-03-26" }),
    [request(2, "ping"), request(3, "tools/call", { name: "diff" }), request(4, "unknown")]);
});
