#!/bin/sh
# GNU parallel: ordered jobs, pipes, time-outs and semaphores.
set -eu

seq 20 | parallel -k -j4 'echo {} | cksum' | cksum
seq 100000 >big
parallel -k --pipe --block 100k wc -l <big
parallel -k --pipepart -a big --block 300k --fifo wc -l '<{}'
parallel --timeout 1 --joblog log sleep ::: 0 9 2>/dev/null || cut -f1,7,8 log
for n in 1 2 3; do sem --id s "echo $n >>sem"; done
sem --id s --wait
sort sem
parallel --number-of-cores
parallel --load 10000% --memfree 1M echo ::: loaded
