-- A reversal that is interrupted at any step loses no acknowledged record, never leaves both
-- clusters writable, and copies nothing twice.
require "lib.moves".reverse()
