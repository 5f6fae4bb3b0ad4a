package collective

// See "Other packages" in package inline.
var _, _, _ = ReduceValue[int], BroadcastValue[int], Sum[int]
