// An agent's session with `cordon mcp`, through the official SDK's client.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { tmpdir } from "node:os";
import { test } from "node:test";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const { CORDON, EXAMPLE } = process.env;

test("an agent's session", async (t) => {
  const root = fs.realpathSync(fs.mkdtempSync(`${tmpdir()}/cordon-test-`));
  const project = `${root}/project`;
  const env = { PATH: "/usr/local/bin:/usr/bin:/bin", CORDON_STATE_DIR: `${root}/state` };
  const cordon = (...words) => execFileSync(CORDON, words, { env, encoding: "utf8" });
  const client = new Client({ name: "test", version: "1" });
  const call = (name, values = {}) => client.callTool({ name, arguments: values });
  const text = async (name, values) => {
    const result = await call(name, values);
    assert.equal(result.isError, false, JSON.stringify(result));
    return result.content[0].text;
  };

  t.after(async () => {
    await client.close();
    fs.rmSync(root, { recursive: true });
  });
  for (const name of ["Makefile", "hello.c"]) fs.cpSync(`${EXAMPLE}/${name}`, `${project}/${name}`);
  fs.writeFileSync(`${project}/.env`, "secret");
  const before = fs.readdirSync(project);
  const args = ["mcp", "-C", project, "--name", "agent"];
  await client.connect(new StdioClientTransport({ command: CORDON, args, env, cwd: "/" }));

  await t.test("lists the tools", async () => {
    const { tools } = await client.listTools();
    assert.deepEqual(tools.map((tool) => tool.name),
      ["run_command", "read_file", "write_file", "diff", "denials"]);
  });

  await t.test("builds the project", async () => {
    assert.match(await text("run_command", { command: "make test" }), /1 passed/);
  });

  await t.test("starts a server in one call, and reaches it in the next", async () => {
    await text("write_file", { path: "site/index.html", content: "served\n" });
    await text("run_command", {
      command: "python3 -m http.server -b 127.0.0.1 -d site 8000 >/tmp/log 2>&1 &",
    });
    const reply = await call("run_command", {
      command: "curl -s --retry 30 --retry-delay 1 --retry-connrefused 127.0.0.1:8000",
    });
    assert.deepEqual(reply.structuredContent, { exit_status: 0, stdout: "served\n", stderr: "" });
  });

  await t.test("sees its changes and its denials", async () => {
    assert.match(await text("diff"), /^\+served$/m);
    assert.equal((await call("read_file", { path: ".env" })).isError, true);
    assert.equal(JSON.parse(await text("denials"))[0].object, `${project}/.env`);
  });

  await t.test("goes on after giving up on a call", async () => {
    const slow = { name: "run_command", arguments: { command: "sleep 600", timeout_seconds: 600 } };
    await assert.rejects(client.callTool(slow, undefined, { timeout: 500 }), /timed out/);
    assert.equal(await text("read_file", { path: "site/index.html" }), "served\n");
  });

  await t.test("leaves the changes for review, and the project as it was", async () => {
    await client.close();
    assert.equal(JSON.parse(cordon("ls", "--json"))[0].state, "kept");
    assert.match(cordon("diff", "agent", "--name-status"), /site\/index.html/);
    assert.deepEqual(fs.readdirSync(project), before);
  });
});
