// Finds cordon, unpacks it or builds it, and gives it a state directory.
import {spawnSync} from "node:child_process";
import {appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync} from "node:fs";
import {availableParallelism} from "node:os";
import {resolve} from "node:path";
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
    return directory;
}

function unpack(directory) {
    const words = ["-xzf", resolve(input("archive")), "-C", directory, "--strip-components=1"];

    mkdirSync(directory, {recursive: true});
    if (spawnSync("tar", words, {stdio: "inherit"}).status !== 0 ||
        spawnSync(`${directory}/bin/cordon`, ["--version"]).status !== 0)
        throw new Refusal("'archive' holds no cordon for this runner; name one of 'make dist'");
    return `${directory}/bin`;
}

// The job's first step installs cordon, and the later ones find it.
export function findProgram() {
    if (input("program"))
        return input("program");
    const directory = `${process.env.RUNNER_TEMP}/cordon-build`;
    const record = `${directory}/cordon.complete`;
    if (!existsSync(record)) {
        const programs = input("archive") ? unpack(directory) : build(directory);
        appendFileSync(process.env.GITHUB_PATH, `${programs}\n`);
        writeFileSync(record, `${programs}/cordon`);
    }
    return readFileSync(record, "utf8");
}

// The runner empties RUNNER_TEMP after each job, so a long-lived one collects no sandboxes.
export function chooseStateDirectory() {
    if (process.env.CORDON_STATE_DIR)
        return;
    process.env.CORDON_STATE_DIR = `${process.env.RUNNER_TEMP}/cordon-state`;
    setValue("ENV", "CORDON_STATE_DIR", process.env.CORDON_STATE_DIR);
}
