// The runner's side of a step: its inputs, its command files and its log.
import {randomUUID} from "node:crypto";
import {appendFileSync} from "node:fs";

export const STATUS_FAILED = 125;

// A mistake that the workflow's author can mend. Its message names the cause and the remedy.
export class Refusal extends Error {}

export function input(name) {
    return process.env[`INPUT_${name.toUpperCase()}`] ?? "";
}

export function inputWords(name) {
    return input(name).split(/\s+/).filter(Boolean);
}

export function inputLines(name) {
    return input(name).split("\n").map(line => line.trim()).filter(Boolean);
}

// `file` is ENV, OUTPUT or STATE. No value can hold the delimiter, which is made after it.
export function setValue(file, name, value) {
    const delimiter = randomUUID();
    appendFileSync(process.env[`GITHUB_${file}`],
                   `${name}<<${delimiter}\n${value}\n${delimiter}\n`);
}

// For text that no guest chose.
export function warn(text) {
    console.log(`::warning::cordon: ${text}`);
}

// `step` returns its exit status.
export async function runStep(step) {
    try {
        process.exitCode = await step();
    } catch (error) {
        if (!(error instanceof Refusal) && !error.syscall)
            throw error;
        console.log(`cordon: ${error.message}`);
        process.exitCode = STATUS_FAILED;
    }
}
