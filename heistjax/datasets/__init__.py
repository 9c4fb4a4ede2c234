"""`export`: playing episodes into ticks, turning ticks into rows, and saving those."""
