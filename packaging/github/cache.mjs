// Dependencies travel between jobs as one archive. Only a guest packs and unpacks it, so it is
// whole, and nothing in it can touch the runner.
import {closeSync, lstatSync, mkdirSync, openSync, renameSync, rmSync} from "node:fs";
import {dirname} from "node:path";

import {Refusal, input} from "./runner.mjs";

const PACK = 'exec tar -cPf - --format=posix -- "${@/#\\~/$HOME}"';
// These runs are steps in the report, but need no job summary of their own.
const UNSUMMED = {GITHUB_STEP_SUMMARY: ""};

function archive() {
    return input("cache-file") || `${process.env.RUNNER_TEMP}/cordon-cache.tar`;
}

export async function restoreCache(sandbox) {
    // A link in the checkout must not feed one of the runner's files to the sandbox.
    if (!lstatSync(archive(), {throwIfNoEntry: false})?.isFile())
        return;
    const stdin = openSync(archive(), "r");
    const status = await sandbox.run(["tar", "-xPf", "-"], {stdin, env: UNSUMMED});
    closeSync(stdin);
    if (status !== 0)
        throw new Refusal("the cache could not be unpacked; give it a new key");
}

export async function saveCache(sandbox, paths) {
    const draft = `${archive()}.${process.pid}`;
    mkdirSync(dirname(draft), {recursive: true});
    const stdout = openSync(draft, "wx");
    const command = ["bash", "-c", PACK, "tar", ...paths];
    const status = await sandbox.run(command, {stdout, env: UNSUMMED});
    closeSync(stdout);
    if (status !== 0) {
        rmSync(draft);
        throw new Refusal("the cache could not be packed; list only paths that the script makes");
    }
    renameSync(draft, archive());
}
