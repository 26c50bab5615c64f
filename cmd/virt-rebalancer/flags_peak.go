package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// peakFlag is the value of --peak-load, as a fraction of 1.
type peakFlag float64

func (p *peakFlag) String() string { return fmt.Sprintf("%.4g%%", 100*float64(*p)) }

func (*peakFlag) Type() string { return "SHARE" }

// Set takes a bare number above 2 for percent, since no share that it allows is so large.
func (p *peakFlag) Set(text string) error {
	digits, percent := strings.CutSuffix(text, "%")
	share, err := strconv.ParseFloat(digits, 64)
	if percent || share > 2 {
		share /= 100
	}
	if inRange := share >= 0.01 && share <= 2; err != nil || !inRange {
		return errors.New("use a share from 1% to 200%, as 70% or 0.7")
	}
	*p = peakFlag(share)
	return nil
}
