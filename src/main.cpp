#include <curl/curl.h>
#include <fmt/format.h>
int main(int c,char**){ if(c>1){auto*h=curl_easy_init(); curl_easy_perform(h);} fmt::print("hi {}\n",c);}
