package history

import (
	"os"
	"testing"
)

func TestAStoredReceiptOpensAndIsWrittenAlike(t *testing.T) {
	sample, err := os.ReadFile("testdata/v1-receipt.json")
	if err != nil {
		t.Fatal(err)
	}
	w := newWorld(t, map[string]string{versionKey: "1", recordsKey: string(sample)})
	records := w.load(w.store())
	text, _, err := encode(records, nil)
	if err != nil || text != string(sample) {
		t.Fatalf("written again, it is %s (%v)", text, err)
	}
	const want = "The move from a to b has settled. " +
		"a: CPU was 90%, predicted 60%, is 62%; memory was 50%, predicted 40%, is 41%. " +
		"b: CPU was 10%, predicted 40%, is 43%; memory was 20%, predicted 30%, is 31%. " +
		"vCPU delay was 250 ms/s, is 0 ms/s. The migration took 14 s. Later moves to or from these hosts: 1."
	if got := records[0].DescribeReceipt(); got != want {
		t.Errorf("it reads %q, want %q", got, want)
	}
}
