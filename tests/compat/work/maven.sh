#!/usr/bin/env bash
# Two Maven modules, built in parallel from Debian's repository, and a program with threads.
set -euo pipefail

plugin() {
	local versions=(/usr/share/maven-repo/org/apache/maven/plugins/"$1"/[0-9]*)
	echo "<plugin><artifactId>$1</artifactId><version>${versions[0]##*/}</version></plugin>"
}

group='<groupId>example</groupId><version>1</version>'
cat >pom.xml <<END
<project><modelVersion>4.0.0</modelVersion>$group<artifactId>top</artifactId>
<packaging>pom</packaging><modules><module>one</module><module>two</module></modules>
<properties><maven.compiler.release>11</maven.compiler.release></properties>
<build><plugins>$(plugin maven-compiler-plugin)$(plugin maven-jar-plugin)</plugins></build></project>
END
for module in one two; do
	mkdir -p $module/src/main/java
	cat >$module/pom.xml <<END
<project><modelVersion>4.0.0</modelVersion><artifactId>$module</artifactId>
<parent>$group<artifactId>top</artifactId></parent></project>
END
	cat >$module/src/main/java/Main.java <<'END'
import java.nio.file.*;
public class Main {
    public static void main(String[] arguments) throws Exception {
        WatchService watcher = FileSystems.getDefault().newWatchService();
        Path.of(".").register(watcher, StandardWatchEventKinds.ENTRY_CREATE);
        long sum = java.util.stream.LongStream.range(0, 100000).parallel().sum();
        new ProcessBuilder("touch", "sum-" + sum).start().waitFor();
        System.out.println(watcher.take().pollEvents().get(0).context());
        System.out.println(Runtime.getRuntime().availableProcessors());
    }
}
END
done

mvn --offline --quiet --batch-mode --threads 2 --settings /etc/maven/settings-debian.xml \
	compiler:compile jar:jar >&2
java -cp two/target/two-1.jar Main
