/* The grammar of scenarios for RoCE. */
#include "mutators/rules.h"

static const struct kind kinds[] = {
    {"sent",
     "expect data|expect send|expect write|expect read|expect atomic|await data|await send|await "
     "read",
     "<post>\nexpect data as p"},
    {"injected", "inject send|inject write|inject read|inject atomic",
     "inject write region=$region as d"},
    {"reply", "inject ack|inject response|inject atomic_ack",
     "<post>\nexpect data as p\ninject ack of=p as a"},
    {"qp", "create qp", "create qp as q"},
    {"region", "create region", "create region as r"},
    {0},
};

static const struct rule rules[] = {
    {"setup", "mtu 4200|ip 6|# long"},
    {"peer", "<request> as d|<request> as d|<request> as d|<response> as a|<response> as "
             "a|<post>|<post>|<call>|wait <time>|"
             "expect data as p|forget\nexpect data as p|answer data|answer data <answer "
             "data>|answer off|inject raw size=<size>"},
    {"network", "stream on=$host <stream>|stream on=$host op=mix "
                "<stream>|<netem>|<netem>|heal|wait <time>|connect <connect>"},
    {"request", "inject send|inject send <inject send>|post recv\ninject send <inject send>|"
                "inject write region=$region|inject write region=$region <inject write>|inject "
                "write part=first region=$region\ninject write part=last size=1024|"
                "inject read region=$region|inject read region=$region <inject read>|inject atomic "
                "region=$region <inject atomic>|"
                "inject <type> copy=$injected|inject <type> copy=$injected <inject>"},
    {"type", "send|write|read|atomic"},
    {"response", "inject ack of=$sent|inject ack of=$sent <inject ack>|inject ack psn=<psn> "
                 "<inject ack>|inject response of=$sent|"
                 "inject response of=$sent <inject response>|inject atomic_ack of=$sent|inject ack "
                 "copy=$reply|inject response copy=$reply|inject cnp"},
    {"post", "post send|post send <post send>|post write <post send>|post read size=<size>|post "
             "read fence=1|post atomic|post atomic compare=<few>"},
    {"call", "post recv|post recv <post recv>|connect <connect>|connect qp=$qp <connect>|post send "
             "qp=$qp|fail $qp|destroy $qp|destroy $region|"
             "create region <create region> as r|inspect memory region=$region|stream op=mix "
             "count=<count> <stream>|restart"},
    {"netem", "netem delay 100us loss 20%|netem delay 200us 190us|netem duplicate 30%|netem "
              "reverse loss 50%|netem corrupt 20%|netem loss 100%"},

    /* Arguments */
    {"inject", "psn=<psn>|psn=<psn>|psn=<psn>|qp=$qp|ack_request=<flag>|opcode=<byte>|invert=<byte>"
               "|flip=<byte>|cut=<byte>|pad_count=<few>|pkey=<byte>|from=other|ecn=ce"},
    {"inject send", "part=<part>|part=<part>|size=<size>|immediate=<few>|<inject>"},
    {"inject write", "<inject send>|offset=<size>|length=<size>|rkey=<few>"},
    {"inject read", "length=<size>|length=<size>|offset=<size>|<inject>"},
    {"inject atomic", "operand=<few>|compare=<few>|offset=<byte>|<inject>"},
    {"inject ack", "verdict=<verdict>|verdict=<verdict>|verdict=rnr code=<code>|<inject>"},
    {"inject response", "psn=<psn>|psn=<psn>|part=<part>|size=<size>|<inject>"},
    {"answer data",
     "skip=<few>|times=<few>|loss=30|duplicate=50|jitter=200us|after=<time>|psn=<psn> skip=1"},
    {"post send", "size=<size>|size=<size>|immediate=<few>|fence=1"},
    {"post recv", "size=<size>|count=<count>|qp=$qp"},
    {"create region", "size=<size>|readable=0|writable=0|domain=1"},
    {"stream", "count=<count>|max_size=3000|depth=<count>|buffers=1 repost=1ms"},
    {"connect", "timeout=<timeout>|timeout=<timeout> "
                "retry_cnt=<few>|rnr_retry=<few>|max_rd_atomic=<count>|path_mtu=256|send_psn="
                "16777214|receive_psn=16777214|min_rnr_timer=<code>"},

    /* Values */
    {"psn", "+<few>|+<few>|+<count>|-1|+8388607"},
    {"part", "first|middle|last|only"},
    {"verdict",
     "sequence|sequence|rnr|invalid_request|remote_access|remote_operation|bad_response"},
    {"size", "0|1|8|16|255|256|257|1023|1024|1025|2048|3000|4096"},
    {"timeout", "0|8|12|14"},
    {"code", "0|1|12|20|31"},
    {"time", "1us|30us|1ms|20ms|70ms|110ms"},
    {"byte", "0|4|5|8|11|12|13|17|18|21|23|40|70|129"},
    {"few", "0|1|2|3"},
    {"count", "1|2|4|5|9"},
    {"flag", "0|1"},
    {0},
};

const struct grammar roce_grammar = {rules, kinds};
