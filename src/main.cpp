#include "ebbtide/cli/main.hpp"

int main(int argc, char** argv) { return ebbtide::cli::main({argv, argv + argc}); }
