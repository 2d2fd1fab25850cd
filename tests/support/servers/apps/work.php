<?php
// The routes of work.py.
if ($_SERVER['REQUEST_URI'] === '/hold') {
    touch(__DIR__ . '/started');
    while (!file_exists(__DIR__ . '/finish')) usleep(20000);
} else {
    usleep(1000 * (int) basename($_SERVER['REQUEST_URI']));
}
echo 'finished';
