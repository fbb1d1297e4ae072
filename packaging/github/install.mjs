// Finds cordon, or builds it, and gives it a state directory.
import {spawnSync} from "node:child_process";
import {appendFileSync, existsSync, writeFileSync} from "node:fs";
import {availableParallelism} from "node:os";
import {fileURLToPath} from "node:url";

import {Refusal, input, setValue} from "./runner.mjs";

const SOURCE = fileURLToPath(new URL("../..", import.meta.url));

function build(directory) {
    const commands = [
        [`${SOURCE}scripts/install-packages`, "build"],
        ["make", "-s", "-C", SOURCE, `-j${availableParallelism()}`, `BUILD=${directory}`, "all"]];
    for (const [program, ...words] of commands) {
        if (spawnSync(program, words, {stdio: "inherit"}).status !== 0)
            throw new Refusal("the build failed; install cordon, and name it in 'program'");
    }
    appendFileSync(process.env.GITHUB_PATH, `${directory}\n`);
}

export function findProgram() {
    if (input("program"))
        return input("program");
    const directory = `${process.env.RUNNER_TEMP}/cordon-build`;
    if (!existsSync(`${directory}/cordon.complete`)) {
        build(directory);
        writeFileSync(`${directory}/cordon.complete`, "");
    }
    return `${directory}/cordon`;
}

// The runner empties RUNNER_TEMP after each job, so a long-lived one collects no sandboxes.
export function chooseStateDirectory() {
    if (process.env.CORDON_STATE_DIR)
        return;
    process.env.CORDON_STATE_DIR = `${process.env.RUNNER_TEMP}/cordon-state`;
    setValue("ENV", "CORDON_STATE_DIR", process.env.CORDON_STATE_DIR);
}
