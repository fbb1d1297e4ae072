// Finds errors, warnings and notices among the workflow commands that cordon has disarmed, and
// issues them anew. They only show text, and no other command comes through.
import {StringDecoder} from "node:string_decoder";

const MOST_OF_A_KIND = 10; // GitHub shows no more of one step
const LONGEST_LINE = 4096;
const DISARMED = /^[ \t]*:\\:(error|warning|notice)(?: ([^:]*))?::(.*)$/;
const PROPERTY = /^(?:(?:line|endLine|col|endColumn)=\d+|(?:file|title)=.*)$/;

export class Annotations {
    #decoder = new StringDecoder();
    #line = "";
    #found = {error: [], warning: [], notice: []};

    hear(bytes) {
        const lines = (this.#line + this.#decoder.write(bytes)).split(/[\r\n]/);
        this.#line = lines.pop().slice(0, LONGEST_LINE);
        for (const line of lines)
            this.#take(line.slice(0, LONGEST_LINE));
    }

    #take(line) {
        const [, kind, properties = "", message] = DISARMED.exec(line) ?? [];
        if (!kind || this.#found[kind].length === MOST_OF_A_KIND)
            return;
        const known = properties.split(",").map(each => each.trim())
            .filter(each => PROPERTY.test(each));
        this.#found[kind].push(`::${kind}${known.length ? " " : ""}${known.join(",")}::${message}`);
    }

    // It also ends the script's last line, so that a command of the action's can follow.
    issue() {
        if (this.#line)
            console.log();
        this.#take(this.#line);
        for (const command of Object.values(this.#found).flat())
            console.log(command);
    }
}
