// The job's sandbox. A step starts a run in it, or joins it if an earlier step left it running.
import {existsSync, rmSync, writeFileSync} from "node:fs";

import {POLICY_OPTION} from "./cordon.mjs";
import {Refusal, STATUS_FAILED, input, inputWords} from "./runner.mjs";

export class Sandbox {
    isJoined = false;
    #cordon;
    #options;

    constructor(cordon, variables) {
        this.#cordon = cordon;
        this.variables = variables.map(name => `--env=${name}`);
        this.#options = ["--ci", ...inputWords("allow-net").map(rule => `--allow-net=${rule}`),
                         ...(input("policy") ? [POLICY_OPTION] : [])];
    }

    // The policy may name the sandbox, or throw it away.
    async open() {
        const {status, text} = await this.#cordon.ask(
            ["policy", "--effective", ...this.#options, ...this.variables]);
        if (status !== 0)
            throw new Refusal(text.replace(/^cordon: /, "").trim().replaceAll("##", "#\\#"));
        this.policy = text;
        this.isDetached = input("detach") === "true" || /^detach: true$/m.test(text);
        if (!/^rm: true$/m.test(text))
            this.name = /^name: ["']?([^"'\n]+)/m.exec(text)?.[1];
        if (!this.name)
            return;
        // A runner that cancels a step may kill only this program, and leave cordon still ending.
        if (existsSync(this.#mark)) {
            await this.#cordon.ask(["stop", this.name]);
            rmSync(this.#mark);
        } else {
            this.isJoined = this.#isRunning;
        }
        if (this.isJoined && (this.#options.length > 1 || this.isDetached))
            throw new Refusal(
                "this step would run beside the job's detached one, and under its policy; move " +
                "'allow-net' and 'policy' there, or end it first with 'cordon stop'");
    }

    get #mark() {
        return `${process.env.RUNNER_TEMP}/cordon-step-${this.name}`;
    }

    get #isRunning() {
        return existsSync(`${process.env.CORDON_STATE_DIR}/sandboxes/${this.name}/control`);
    }

    // `options` are those that `run` and `exec` share, and `how` is as for Cordon.run().
    async run(command, {options = [], exports = [], ...how} = {}) {
        if (this.isJoined) {
            const status = await this.#cordon.run(
                ["exec", this.name, ...options, "--", ...command], how);
            return await this.#export(exports) ? status : status || STATUS_FAILED;
        }
        writeFileSync(this.#mark, "");
        const status = await this.#cordon.run(
            ["run", ...this.#options, ...options, ...exports.map(line => `--export=${line}`), "--",
             ...command], how);
        // A cordon that was killed leaves its socket, which must not pass for a running sandbox.
        if (this.isDetached || !this.#isRunning)
            rmSync(this.#mark);
        return status;
    }

    async #export(lines) {
        let isWhole = true;
        for (const line of lines) {
            const [, glob, directory] = /^(.+):([^:]+)$/.exec(line) ?? [];
            if (!glob)
                throw new Refusal("'export' needs a pattern and a directory; write dist/*:out");
            const {status, text} = await this.#cordon.ask(
                ["export", "--", this.name, glob, directory]);
            process.stdout.write(text.replaceAll("##", "#\\#"));
            isWhole &&= status === 0;
        }
        return isWhole;
    }
}
