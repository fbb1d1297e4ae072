// At the end of the job: stops the sandbox that this step detached, and shows its service's output.
import {Cordon} from "./cordon.mjs";
import {runStep} from "./runner.mjs";

await runStep(async () => {
    if (!process.env.STATE_detached)
        return 0;
    const [program, directory, name] = JSON.parse(process.env.STATE_detached);
    process.chdir(directory);

    const cordon = new Cordon(program);
    // The job may have discarded the sandbox, or the step may never have started it.
    if ((await cordon.ask(["logs", name, "--json"])).status !== 0)
        return 0;
    const status = await cordon.run(["stop", name]);
    await cordon.run(["logs", name]);
    return status;
});
