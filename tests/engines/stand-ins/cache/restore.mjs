import {cpSync, existsSync} from "node:fs";

const stored = `${process.env.STORE}/cache/${process.env.INPUT_KEY}`;
if (existsSync(stored))
    cpSync(stored, process.env.INPUT_PATH);
