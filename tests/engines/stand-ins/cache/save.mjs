import {cpSync} from "node:fs";

cpSync(process.env.INPUT_PATH, `${process.env.STORE}/cache/${process.env.INPUT_KEY}`,
       {force: false});
