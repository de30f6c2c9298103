/* The files under page/, as NUL-terminated text. The build generates the definitions. */
#pragma once

extern const unsigned char PAGE_STYLE[];
extern const unsigned char PAGE_SCRIPT[];
