import {cpSync, existsSync} from "node:fs";
import {basename} from "node:path";

for (const path of process.env.INPUT_PATH.split("\n").filter(existsSync))
    cpSync(path, `${process.env.STORE}/artifacts/${basename(path)}`, {recursive: true});
