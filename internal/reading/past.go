package reading

import "time"

// The past is read in steps that end on the clock's quarter hours, so that every process reads the same.
const (
	PastStep  = 15 * time.Minute
	PastSteps = int(3 * 24 * time.Hour / PastStep)
)

// Unseen stands for a step in which a VM has no samples.
const Unseen = -1

// Past is the CPU that VMs wanted over the last three days, wherever they ran. It is shared, and must not be changed.
type Past struct {
	// End is that of the last step.
	End time.Time `json:"end"`
	// VMs are sorted by namespace and name. One that is left out counts as steady.
	VMs []VMPast `json:"vms,omitempty"`
}

// VMPast is one VM's.
type VMPast struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Cores holds, for each of up to PastSteps steps, the mean of the cores that it used or waited for, or Unseen. The newest is last.
	Cores []float32 `json:"cores"`
}
