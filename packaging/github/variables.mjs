// The variables that a step passes in.
import {Refusal, inputWords, warn} from "./runner.mjs";

const NAME = /^[A-Za-z_]\w*$/;
// cordon or bash sets these in every sandbox.
const ALWAYS_SET =
    /^(PATH|HOME|USER|TERM|TZ|LANG|LANGUAGE|LC_\w+|PWD|OLDPWD|SHELL|SHLVL|HOSTNAME|_)$/;
const COMMAND_FILE = /^GITHUB_(ENV|PATH|STATE|STEP_SUMMARY|OUTPUT)$/;

export function namedVariables() {
    const names = inputWords("env");
    if (!names.every(name => NAME.test(name)))
        throw new Refusal("'env' under 'with' takes only names; set them in the step's own 'env'");
    return names;
}

// Otherwise such a variable would be empty without a word. `given` names those that pass.
export function warnOfMissingVariables(script, given) {
    const known = new Set(given.match(/\w+/g));
    for (const [, name] of script.matchAll(/\$\{?([A-Za-z_]\w*)/g)) {
        if (known.has(name) || process.env[name] === undefined || ALWAYS_SET.test(name) ||
            new RegExp(`\\b${name}=`).test(script))
            continue;
        known.add(name);
        warn(`the script uses $${name}, which this step does not pass in; ` + (
            COMMAND_FILE.test(name)
                ? "only $GITHUB_OUTPUT leads out, from a step that has no 'detach' and no 'rm'"
                : "name it in 'env' under 'with'"));
    }
}
