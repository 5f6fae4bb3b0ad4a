//go:build !linux || pgasportable

package rma

import "time"

// Only Linux has an alarm. Without one, the progress goroutine keeps looking in.
type alarm struct{}

func newAlarm() *alarm { return nil }

func (*alarm) set(time.Duration) {}
func (*alarm) wait()             {}
