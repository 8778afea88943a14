"""What neural blockers and matchers share: the device, memory, progress and resuming."""
