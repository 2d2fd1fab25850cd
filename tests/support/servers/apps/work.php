<?php
// The routes of work.py.
if ($_SERVER['REQUEST_URI'] === '/hold') {
    touch(__DIR__ . '/started');
    while (!file_exists(__DIR__ . '/finish')) usleep(20000);
} elseif (str_starts_with($_SERVER['REQUEST_URI'], '/stream/')) {
    header('X-Accel-Buffering: no');
    for ($left = (int) basename($_SERVER['REQUEST_URI']); $left > 0; $left--) {
        echo ' ';
        flush();
        usleep(100000);
    }
} else {
    usleep(1000 * (int) basename($_SERVER['REQUEST_URI']));
}
echo 'finished';
