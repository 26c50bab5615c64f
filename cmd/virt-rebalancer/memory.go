package main

import (
	"os"
	"runtime/debug"
)

// heapGrowth is how far, in percent, the heap grows between collections. Nearly all
// of it is the cluster's objects, which stay, so Go's default of 100 would double the peak.
const heapGrowth = 50

// spareMemory gives way to GOGC, if that is set.
func spareMemory() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(heapGrowth)
	}
}
