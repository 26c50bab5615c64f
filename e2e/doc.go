// Package e2e runs the built program against the sandbox, and judges it by what the sandbox
// saw, not by what the program reports. See docs/testing.md.
package e2e
