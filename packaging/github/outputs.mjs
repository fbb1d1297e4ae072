// A step's outputs. The script writes a file in the sandbox, which is read here as data.
import {randomUUID} from "node:crypto";
import {lstatSync, mkdtempSync, readFileSync, rmSync} from "node:fs";
import {basename} from "node:path";

import {Refusal, setValue} from "./runner.mjs";

const MOST_BYTES = 1 << 20;
const MOST_OUTPUTS = 100;
const ENTRY = /^([A-Za-z_][\w-]{0,99})(=|<<)(.*)$/s;

export function newOutputFile() {
    return `/tmp/github-output-${randomUUID()}`;
}

// Refusals quote nothing, since a guest chose the text.
function parse(text) {
    const outputs = new Map();
    const lines = text.split("\n");
    for (let at = 0; at < lines.length; at++) {
        if (!lines[at])
            continue;
        const [, name, sign, rest] = ENTRY.exec(lines[at]) ?? [];
        const end = sign === "<<" && rest ? lines.indexOf(rest, at + 1) : -1;
        if (sign !== "=" && end < 0)
            throw new Refusal(`line ${at + 1} of $GITHUB_OUTPUT is no output; write NAME=VALUE, ` +
                              "or NAME<<END with a line END after the value");
        // The runner disregards the case of names.
        if (name.toLowerCase() === "evidence")
            throw new Refusal("the output 'evidence' is the action's own; choose another name");
        outputs.set(name, sign === "=" ? rest : lines.slice(at + 1, end).join("\n"));
        at = Math.max(at, end);
    }
    return outputs;
}

function read(path) {
    const status = lstatSync(path, {throwIfNoEntry: false});
    const isSmallFile = status?.isFile() && status.size <= MOST_BYTES;
    const outputs = isSmallFile && parse(readFileSync(path, "utf8"));
    if (!outputs || outputs.size > MOST_OUTPUTS)
        throw new Refusal(`$GITHUB_OUTPUT must be a file of at most 1 MiB and ${MOST_OUTPUTS} ` +
                          "outputs; take more out with 'export'");
    return outputs;
}

export async function passOutputs(cordon, sandbox, file) {
    const directory = mkdtempSync(`${process.env.RUNNER_TEMP}/cordon-outputs-`);
    try {
        const {text} = await cordon.ask(["export", sandbox, file, directory]);
        if (/^cordon: (nothing in sandbox|there is no sandbox)/m.test(text))
            return;
        for (const [name, value] of read(`${directory}/${basename(file)}`))
            setValue("OUTPUT", name, value);
    } finally {
        rmSync(directory, {recursive: true, force: true});
    }
}
