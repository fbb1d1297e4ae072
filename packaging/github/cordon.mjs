// Starts cordon. Inputs reach it as arguments, so no shell outside the sandbox parses them.
import {spawn} from "node:child_process";
import {constants} from "node:os";

export const POLICY_OPTION = "--policy=/dev/fd/3";

// Node's pipes are sockets, and a policy needs a real one: its relative paths then start at the
// project. Output and errors share a pipe, or half of a workflow command could come through each.
const WRAPPER = 'exec 3< <(printf "%s\\n" "$1"); shift; exec "$@"';

export class Cordon {
    isCancelled = false;
    #program;
    #policy;
    #child;

    constructor(program, policy = "") {
        this.#program = program;
        this.#policy = policy;
        for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
            process.on(signal, () => {
                this.isCancelled = true;
                this.#child?.kill(signal);
            });
        }
    }

    // Returns the exit status. `listen` hears the output and the errors, and `stdout` may be a
    // descriptor that takes the output instead.
    run(words, {stdin = "ignore", stdout, listen, isShown = true, env = {}} = {}) {
        const child = spawn(
            "bash", ["-c", WRAPPER + (stdout ? "" : " 2>&1"), "bash", this.#policy, this.#program,
                     ...words],
            {stdio: [stdin, stdout ?? "pipe", stdout ? "pipe" : "ignore"],
             env: {...process.env, ...env}});
        const stream = child.stdout ?? child.stderr;
        this.#child = child;
        stream.on("data", listen ?? (() => {}));
        if (isShown)
            stream.pipe(process.stdout, {end: false});
        return new Promise((resolve, reject) => {
            child.on("error", reject);
            child.on("close", (code, signal) => resolve(code ?? 128 + constants.signals[signal]));
        });
    }

    // As run(), for a command that prints only cordon's own text.
    async ask(words) {
        const chunks = [];
        const status = await this.run(words, {isShown: false, listen: chunk => chunks.push(chunk)});
        return {status, text: Buffer.concat(chunks).toString()};
    }
}
