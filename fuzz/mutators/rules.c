#include "mutators/rules.h"

static const struct kind kinds[] = {
    {"sent", "expect data|expect send|expect write|expect read|await data|await send",
     "answer open\n<post>\nexpect data as p"},
    {"opening", "expect open|await open", "<post>\nexpect open as o"},
    {"granted", "grant", "<post>\ngrant <terms> as k"},
    {"grant", "open|expect grant", "open as g"},
    {"injected", "inject send|inject write|inject read", "open\ninject send as d"},
    {"reply", "inject ack|inject response|inject reset",
     "answer open\n<post>\nexpect data as p\ninject ack of=p as a"},
    {"qp", "create qp", "create qp <create qp> as q"},
    {"region", "create region", "create region as r"},
    {"request", "inject stateless_write|inject stateless_read",
     "create region stateless=1 as r\nopen\ninject stateless_write region=r as s"},
    {"leased", "expect stateless_write|expect stateless_read|await stateless_write",
     "answer open\npost write stateless=1\nexpect stateless_write as l"},
    {0},
};

static const struct rule rules[] = {
    {"setup",
     "mtu <mtu>|ip 6|timers ack_delay=<ack_delay>|timers rnr_min=1ms rnr_max=<ack_delay>|"
     "timers deadline=200ms idle=400ms rto_max=10ms|timers rto_max=2ms|paths <paths>|# long|"
     "extensions ecn|extensions ecn|extensions stateless|extensions ecn stateless"},
    {"mtu", "1280|1500|4000|9000|65535"},
    {"ack_delay", "50us|1ms|2ms"},
    {"paths", "1|2|4|8"},

    /* Against a scripted peer */
    {"peer",
     "<to a receiver>|<to a receiver>|<to a receiver>|<to a sender>|<to a sender>|"
     "<to a sender>|<to a responder>|<to a requester>|<call>|<call>|wait <time>|wait <time>"},
    {"to a receiver",
     "open as g|open <open> as g|inject open nonce=$grant.nonce <open>|<data> as d|<data> as d|"
     "<data> as d|post recv <post recv>\n<data> as d|inject <type> like=$injected <inject data>|"
     "inject send like=$injected|inject write like=$injected|inject read like=$injected|"
     "inject <type> copy=$injected|inject ud dest_qp=$qp <inject ud>|inject ud <inject ud>|"
     "repeat <count>\n<data>\nend|repeat <count>\ninject send context=$grant psn=+i*2\nend|"
     "repeat 260\ninject open\nend|inject raw size=<size>"},
    {"type", "send|send|write|read"},
    {"data", "inject send context=$grant|inject send context=$grant <inject data>|"
             "inject send context=$grant <inject data> <inject data>|"
             "inject write context=$grant region=$region <inject write>|"
             "inject write context=$grant region=$region immediate=1 <inject write>|"
             "inject read context=$grant region=$region <inject read>"},
    {"to a sender",
     "<post>|<post>|<post>|repeat <count>\n<post>\nend|<stream>|grant <terms> as k|"
     "answer open <terms>|answer open\nanswer data <answer data>|answer data <answer data>|"
     "answer data <answer data> <answer data>|answer off|expect open as o|expect data as p|"
     "forget\nexpect data as p|<post>\nexpect data as p|inject grant of=$opening <terms>|"
     "<reply> as a|<reply> as a|<reply> as a|expect data as p\ninject ack of=p <inject ack>|"
     "expect read as p\ninject response of=p <inject response>|inject ack copy=$reply <inject ack>|"
     "inject reset of=$sent|inject reset context=$granted <from>|"
     "inject ack context=$granted psn=+<few> <inject ack>|"
     "inject grant of=$opening token=<few> <terms>"},
    {"to a responder",
     "open extensions=2 as g|create region stateless=1 <create region> as r|"
     "inject stateless_write context=$grant region=$region <inject stateless_write> as s|"
     "inject stateless_read context=$grant region=$region <inject stateless_read> as s|"
     "inject stateless_write like=$request <inject stateless_write>|"
     "inject stateless_write copy=$request|inject probe context=$grant <inject probe>"},
    {"to a requester",
     "post write stateless=1 <post write>|post read stateless=1 <post read>|"
     "stream stateless=1 count=<count> op=mix size=<size>|answer probe <answer probe>|clock "
     "<clock>|"
     "expect stateless_write as l|inject stateless_reply of=$leased <inject stateless_reply>|"
     "inject clock of=$leased <inject clock>|inject reset of=$leased|connect stateless=1|"
     "disconnect stateless=1"},
    {"reply", "inject ack of=$sent|inject ack of=$sent <inject ack>|"
              "inject ack of=$sent <inject ack> <inject ack>|"
              "inject response of=$sent <inject response>"},
    {"call", "post recv <post recv>|post recv count=<count>|create qp <create qp> as q|"
             "create region <create region> as r|destroy $qp|fail $qp|destroy $region|connect|"
             "connect|disconnect|connect to=<other host>|restart|starve skip=<few> count=<few>|"
             "modify qp=$qp state=<state>|pause qp=$qp|resume qp=$qp|inspect counters|"
             "inspect memory region=$region|connect second=1|disconnect second=1"},
    {"state", "rtr|rts|rts|sqd|sqd"},
    {"post", "post send|post send <post send>|post send <post send> <post send>|"
             "post write <post write>|post write size=<size> immediate=1|post read <post read>"},
    {"stream", "stream count=<many> size=<few>|stream count=<count> op=<op> size=<size>|"
               "stream count=<many> depth=<count> every=<short> size=8"},

    /* Over a network */
    {"network", "<load>|<load>|<load>|wait <time>|wait <time>|<impair>|<impair>|<disruption>"},
    {"load", "stream <pair> count=<count> op=<op> size=<size> buffers=<few> <stream more>|"
             "stream <pair> count=<many> size=<few> <stream more>|<post> <pair>|"
             "post send qp=$qp to=$host|post send <pair> dest_qp=$qp|post recv qp=$qp|"
             "post recv on=$host <post recv>|post <rdma> <pair> region=$region size=<size>|"
             "stream <pair> stateless=1 count=<count> op=mix size=<size>"},
    {"pair", "|on=$host to=$host"},
    {"rdma", "read|write|write immediate=1"},
    {"stream more", "|depth=<count>|every=<short>|repost=<short>|max_size=9000|buffers=1"},
    {"impair", "netem <where> <netem> <netem more>|netem <where> loss 100%|heal|heal|pathmtu 1280|"
               "link <ends> <port setting>|port <ends> <port setting>"},
    {"ends", "* *|$host *|* $host|leaf0 spine0|leaf1 *|spine1 *|core0 *"},
    {"port setting", "down|down|up|rate=1mbit|rate=100mbit queue=3000|queue=0|delay=5ms|delay=1s|"
                     "loss=30%|ecn=1|ecn=1000..9000"},
    {"where", "||forward|reverse|forward path <path index>|path <path index>|downlink $host"},
    {"path index", "0|0|1|3"},
    {"netem", "delay 10us|delay 100us 90us|delay 1ms 1ms|delay 500us reorder 30%|delay 150ms 150ms|"
              "delay 5ms 5ms distribution pareto|delay 3s 3s|delay 11s reorder 90%"},
    {"netem more", "|loss 3%|loss 30%|loss gemodel 5% 15%|duplicate 30%|duplicate 100% loss 20%|"
                   "loss 30% ecn|corrupt 10%|limit 3|rate 50mbit limit 8"},
    {"disruption",
     "restart on=$host|restart on=$host|create qp on=$host <create qp> as q|destroy $qp|"
     "fail $qp|create region on=$host size=9000 as r|destroy $region|connect <pair>|"
     "disconnect <pair>|starve on=$host skip=<few> count=<few>"},

    /* One more argument */
    {"post send", "size=<size>|size=<size>|immediate=<immediate>|dest_qp=<few>|qkey=<qkey>|qp=$qp|"
                  "qp=$qp|to=<other host>|second=1|buffer=short|stateless=1"},
    {"post write", "<post send>|size=<size>|offset=<offset>"},
    {"post read", "size=<size>|size=<size>|qp=$qp|dest_qp=<few>"},
    {"post recv", "|size=<size>|count=<count>|qp=$qp"},
    {"create qp", "|rnr_retry=<rnr_retry>|rnr_retry=<rnr_retry>|number=<few>|qkey=<qkey>|"
                  "unreliable=1|unsolicited=1|domain=1|state=init|cq_depth=2"},
    {"create region", "|size=<size>|readable=0|writable=0|domain=1|stateless=1"},
    {"open", "<from>|service_port=<port>|extensions=<extensions>|<anomaly>"},
    {"terms", "||window=<window>|idle_ms=<idle_ms>|capabilities=<few>|max_packet=<max_packet>|"
              "capabilities=<extensions>*0x10000+3|ack_delay_us=<port>|psn=<large>|token=<few>"},
    {"grant", "<terms>|after=<time>|<from>"},
    {"inject grant", "<terms>|<from>|<anomaly>"},
    {"answer open", "<terms>|skip=<few>|times=<few>|after=<time>"},
    {"answer data", "|verdict=<verdict>|verdict=rnr|skip=<few>|times=<few>|after=<time>|held=1|"
                    "marked=1|attempt>0|path<32|psn>+<few>|dest_qp=<few> verdict=rnr"},
    {"inject data",
     "psn=<psn>|psn=<psn>|psn=<psn>|lag=0|lag=<few>|floor=<psn>|size=<size>|"
     "dest_qp=$qp|dest_qp=<few>|qkey=<qkey>|immediate=<immediate>|<from>|<anomaly>|ecn=<ecn>"},
    {"inject send", "<inject data>"},
    {"inject write", "|<inject data>|offset=<offset>|size=<size>|unsolicited=1|immediate=1|"
                     "dest_qp=$qp unsolicited=1"},
    {"inject read", "|psn=<psn>|offset=<offset>|extent=<size>|dest_qp=$qp|<from>|<anomaly>|"
                    "ecn=<ecn>"},
    {"inject ud", "|size=<size>|qkey=<qkey>|immediate=<immediate>|<from>|<anomaly>"},
    {"inject ack", "verdict=<verdict>|verdict=<verdict>|ranges=<ranges>|ranges=<ranges>|psn=<psn>|"
                   "floor=<psn>|hold_ns=<large 32>|attempt=<few>|path=<few>|<from>|<anomaly>|"
                   "marked=1|ce_count=<large 32>"},
    {"inject response", "|verdict=<verdict>|size=<size>|psn=<psn>|attempt=<few>|<from>|<anomaly>|"
                        "marked=1|ecn=<ecn>"},
    {"inject reset", "<from>|<anomaly>"},
    {"inject stateless_write", "||lease=<time>|expires=<clock value>|offset=<offset>|size=<size>|"
                               "dest_qp=$qp|qkey=<qkey>|<inject probe>"},
    {"inject stateless_read", "|offset=<offset>|extent=<size>|dest_qp=$qp|<inject probe>"},
    {"inject probe", "|cookie=<few>|<from>|<anomaly>"},
    {"inject stateless_reply", "|verdict=<verdict>|verdict=expired|psn=<psn>|size=<size>|"
                               "attempt=<few>|hold_ns=<large 32>|<inject clock>"},
    {"inject clock", "|clock=<clock value>|cookie=<few>|<from>|<anomaly>"},
    {"answer probe", "|skip=<few>|times=<few>|after=<time>"},
    {"clock", "speed=<speed>|speed=<speed>|forward=<time>|value=<clock value>"},
    {"from", "from=<other host>|port=<port>"},
    {"anomaly", "extension=0x01020304|flags=<byte>|patch=<byte at> byte=<byte>|flip=<byte at>|"
                "cut=<byte at>|pad=<few>|service_port=<port>|token=<few>"},

    /* Values */
    {"psn", "+<few>|+<few>|+<count>|+<many>|+2047|+2048|+4095|+4096|+65535|-1"},
    {"floor", "<psn>"},
    {"ranges",
     "+0:<verdict>|+0..+<few>:<verdict>|+<few>:<verdict>|+0:<verdict>,+2..+<count>:accepted"},
    {"verdict", "accepted|accepted|rnr|rnr|bad_qp|bad_rkey|too_short|no_ah|mismatch|99"},
    {"size", "0|1|8|16|17|100|1400|max_send|max_send+1|4096|4097|8928|8929|30000"},
    {"extent", "<size>"},
    {"offset", "0|1|4080|4081|4095|4096|0xffffffffffffffff"},
    {"extensions", "0|1|2|0x101|0xffff"},
    {"ecn", "ce|ce|ce|ect0|ect1|not_ect"},
    {"speed", "0|1|50|100|300|100000"},
    {"clock value", "<large>|<time>|0xffffffffffffffff"},
    {"lease", "<time>"},
    {"window", "1|2|3|8|64|32768"},
    {"idle_ms", "200|400|3000|3600000"},
    {"max_packet", "1232|1300|8988|65535"},
    {"rnr_retry", "0|1|2|6|7"},
    {"immediate", "0|1|0xffffffff"},
    {"qkey", "0|1|0x5151|0x80005151"},
    {"op", "send|write|write_immediate|read|mix"},
    {"other host", "other|sibling"},
    {"port", "0|1|7373|7374|65535"},
    {"few", "0|1|1|2|2|3|4|7"},
    {"count", "2|3|5|9|17|33|70"},
    {"many", "70|130|300|1100"},
    {"byte", "0|1|2|3|4|0x7f|0x80|0xff"},
    {"byte at", "0|1|3|4|5|7|15|16|19|23|24|26|27|31|35|39|41|43"},
    {"large", "0|0xfffe|0xfffffffe|0x3ffffffffffffffe"},
    {"large 32", "0|1000|100000000|0xffffffff"},
    {"short", "1us|20us|200us|1ms|rnr_max"},
    {"time", "<short>|<short>|<short>|rnr_min|5*rnr_max|rto_max|3*rto_max|deadline/2|deadline-1ms|"
             "deadline|idle/2|idle-1ms|idle|2*idle"},
    {"after", "<time>"},
    {"every", "<short>"},
    {"token", "<few>"},
    {"skip", "<few>"},
    {"times", "<few>"},
    {"dest_qp", "<few>|$qp"},
    {0},
};

const struct grammar srd_grammar = {rules, kinds};
