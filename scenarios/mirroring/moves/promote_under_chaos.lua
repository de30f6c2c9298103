-- A promotion that is interrupted at any step loses no acknowledged record, and never leaves both
-- clusters writable.
require "lib.moves".promote()
