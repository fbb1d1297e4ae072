// One step of the GitHub Action. action.yml describes the inputs.
import {Annotations} from "./annotations.mjs";
import {restoreCache, saveCache} from "./cache.mjs";
import {Cordon} from "./cordon.mjs";
import {chooseStateDirectory, findProgram} from "./install.mjs";
import {newOutputFile, passOutputs} from "./outputs.mjs";
import {Refusal, STATUS_FAILED, input, inputLines, runStep, setValue} from "./runner.mjs";
import {Sandbox} from "./sandbox.mjs";
import {namedVariables, warnOfMissingVariables} from "./variables.mjs";

function checkInputs() {
    // The runner does not enforce `required`.
    if (!input("run"))
        throw new Refusal("the action needs a script; add 'run' under 'with'");
    if (!["", "true", "false"].includes(input("detach")))
        throw new Refusal("'detach' is neither true nor false; write one of them");
}

async function runScript(cordon, sandbox) {
    const outputFile = sandbox.name && !sandbox.isDetached ? newOutputFile() : undefined;
    const options = [...sandbox.variables, ...(sandbox.isDetached ? ["--detach"] : []),
                     ...(outputFile ? [`--env=GITHUB_OUTPUT=${outputFile}`] : [])];
    const annotations = new Annotations();

    warnOfMissingVariables(input("run"), `${sandbox.policy} ${options}`);
    const status = await sandbox.run(
        ["bash", "-e", "-o", "pipefail", "-c", input("run")],
        {options, exports: inputLines("export"), listen: bytes => annotations.hear(bytes)});
    annotations.issue();
    if (outputFile && !cordon.isCancelled)
        await passOutputs(cordon, sandbox.name, outputFile);
    return status;
}

await runStep(async () => {
    const cached = inputLines("cache");

    checkInputs();
    process.chdir(input("working-directory") || ".");
    const program = findProgram();
    chooseStateDirectory();
    setValue("OUTPUT", "evidence", `${process.env.RUNNER_TEMP}/cordon`);

    const cordon = new Cordon(program, input("policy"));
    const sandbox = new Sandbox(cordon, namedVariables());
    await sandbox.open();
    if (cached.length > 0 && (sandbox.isDetached || !sandbox.name))
        throw new Refusal("'cache' needs a step that ends and is kept; drop 'detach' or 'rm'");
    if (sandbox.isDetached && sandbox.name)
        setValue("STATE", "detached", JSON.stringify([program, process.cwd(), sandbox.name]));
    if (cached.length > 0)
        await restoreCache(sandbox);

    const status = cordon.isCancelled ? STATUS_FAILED : await runScript(cordon, sandbox);
    if (status === 0 && cached.length > 0 && !cordon.isCancelled)
        await saveCache(sandbox, cached);
    return status;
});
