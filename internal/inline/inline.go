// Package inline lets a small hot function be inlined whatever its checks cost.
//
// The compiler inlines a function whose cost is under 80, but a closure that is
// called once up to 800. A function whose whole body is a closure handed to one
// of the functions here costs about 40, so it is inlined, and then so is the
// closure. Were the compiler to change, the code would be as correct and slower,
// and this package's test would say so.
//
// There are three because the compiler takes a function inside itself for
// recursion: each may enclose only those below it.
//
// # Other packages
//
// Generic code is compiled in the user's package, which can inline a function from
// a package that it does not import only if one that it does import has inlined it.
// So each public package instantiates its hot generic code once, in instances.go.
package inline

// Outer calls body.
func Outer(body func()) { body() }

// Middle calls body.
func Middle(body func()) { body() }

// Inner calls body.
func Inner(body func()) { body() }
