// Package simd holds the loops and single instructions that are written in
// assembly, each beside the Go that stands in for it on other processors and
// under the purego build tag.
package simd
