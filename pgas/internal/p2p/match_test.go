package p2p

import (
	"math/rand/v2"
	"slices"
	"testing"
)

type keyed struct {
	key  pattern
	link link[keyed]
}

func TestKeyedQueueAgainstAList(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var q keyedQueue[keyed]
	var model []*keyed
	for step := range 50000 {
		key := pattern{tag: random.IntN(40)}
		if random.IntN(200) >= len(model) {
			k := &keyed{key: key}
			q.push(&k.link, k)
			model = append(model, k)
			continue
		}
		got := q.oldest(key, func(k *keyed) pattern { return k.key })
		i := slices.IndexFunc(model, func(k *keyed) bool { return k.key == key })
		if i < 0 && got != nil || i >= 0 && got != model[i] {
			t.Fatalf("step %d: got %v, want item %d", step, got, i)
		}
		if i < 0 || step%3 == 0 {
			i = random.IntN(len(model)) // canceled, or matched through another queue
		}
		q.remove(&model[i].link, model[i].key)
		model = slices.Delete(model, i, i+1)
	}
	for _, k := range model {
		q.remove(&k.link, k.key)
	}
	if !q.empty() {
		t.Errorf("%d keys are left", len(q.hashed))
	}
}

func TestSearchesLookAtEachItemAFewTimes(t *testing.T) {
	const n = 20000
	var q keyedQueue[keyed]
	items, looks := make([]keyed, n), 0
	for i := range items {
		items[i].key.tag = i
		q.push(&items[i].link, &items[i])
	}
	for _, tag := range rand.New(rand.NewPCG(1, 2)).Perm(n) {
		k := q.oldest(pattern{tag: tag}, func(k *keyed) pattern {
			looks++
			return k.key
		})
		q.remove(&k.link, k.key)
	}
	if looks > (longSearch+2)*n {
		t.Errorf("%d looks to match %d items", looks, n)
	}
}
