#!/usr/bin/env bash
# A Go program with cgo, built and run with Go's own tools.
set -euo pipefail

echo 'module example' >go.mod
cat >main.go <<'END'
package main

// int answer(void) { return 42; }
import "C"
import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

func main() {
	self, _ := os.Executable()
	echoed, err := exec.Command("echo", "child").Output()
	fmt.Println(C.answer(), runtime.NumCPU(), filepath.Base(self), string(echoed), err)
}
END

go build
./example
