// Package simd holds the vector loops, in assembly, behind the reduction operators.
// On other processors and under the purego build tag it has none, and Apply returns 0.
package simd
