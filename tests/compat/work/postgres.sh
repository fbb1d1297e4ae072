#!/usr/bin/env bash
# PostgreSQL's initdb, pgbench over both kinds of socket, and recovery from a crash.
set -euo pipefail

versions=(/usr/lib/postgresql/*/bin)
PATH=${versions[-1]}:$PATH
export PGDATA=$PWD/data PGDATABASE=postgres PGHOST=$PWD

start() {
	pg_ctl start --wait --log log --options "-k $PGHOST" >&2
}

initdb --no-instructions >&2
trap 'pg_ctl stop --mode fast >&2' EXIT
start
pgbench --initialize --quiet
pgbench --client 4 --jobs 2 --transactions 100 | grep 'actually processed'
pgbench --host 127.0.0.1 --client 4 --transactions 100 --no-vacuum | grep 'actually processed'
pg_ctl stop --mode immediate >&2
start
psql --tuples-only --no-align --command 'select count(*) from pgbench_history'
