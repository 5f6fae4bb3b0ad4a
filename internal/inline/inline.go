// Package inline lets a small hot function be inlined whatever its checks cost.
//
// The compiler inlines a function whose cost is under 80, but a closure that is
// called once up to 800. A function whose whole body is a closure handed to
// [Do] costs about 40, so it is inlined, and then so is the closure. Were the
// compiler to change, the code would be as correct and one call slower.
package inline

// Do calls body.
func Do(body func()) { body() }
