"""Words that masking has to tell from names."""

from skills.routing.words import STOP_WORDS

ROLES = frozenset(
    """account accounts admin administrator agent api assistant billing boss bot buyer client customer demo desk dev
    developer employee finance guest help helpdesk hr info manager marketing member office operator ops owner person
    qa reviewer root sales sample service shop staff store support system team test tester user visitor warehouse
    用户 客户 顾客 客服 会员 访客 游客 管理员 经理 老板 店长 员工 测试 运营 财务 销售 仓库 系统 审核员 操作员""".split()
)
"""An account with such a name stands for a job, so the word is never masked."""

ORDINARY_WORDS = STOP_WORDS | frozenset(
    """able account address afraid also always american angry anonymous anytime asap australian available back bad
    blank british broken calling canadian card change changed chinese confused correct could delivery different done
    email english fine first french german get give glad going good got great happy hello help hey hi history
    incorrect indian interested invoice japanese last late later let like listed looking lost mail make missing
    misspelled misspelt much need never new next number ok okay order please printed ready really refund right
    said send shipping shown soon sorry spanish spelled spelt still sure tell thank thanks today tomorrow tonight
    trying unable urgent using waiting want wanted would written wrong yes yesterday
    anybody anyone click come error issue nobody nothing problem question sign somebody someone stop stuck
    monday tuesday wednesday thursday friday saturday sunday
    january february march july september october november december""".split()
)
"""Words that follow "I'm" or "my name is" without being a name."""

NAMES_THAT_ARE_WORDS = frozenset(
    """amber april art august baker ball banks bell best bill bird black book brown buck case cash chance chase
    chip cook cross dawn day early faith fan field fox free gift gold grace grant gray green grey guy hall
    hill hope house hunter jade joy june king lane light little long love low man mark
    max may miles min page park penny pink post price ray red rice rich rock rose ruby sharp short
    silver sky small snow song spring star stone strong summer sun swift tan wall ward way west white will
    winter wood young""".split()
)
"""These are names only where they are written with a capital inside a sentence."""

COMMON_GIVEN_NAMES = frozenset(
    """aaron adam ahmed alex ali alice amanda amy ana andrew ann anna anne ben betty bob brian carlos carol charles chen
    chris dan daniel dave david elizabeth emily emma eric fatima frank george hannah harry helen jack james jane jason
    jean jennifer jessica jim jo joe john jose joseph juan julia karen kate kevin laura lee li linda lisa liu lucy luis
    maria mary matt matthew michael mike mohammed nancy nick olivia omar paul peter priya rachel raj richard robert ryan
    sam sara sarah sophie steve steven sue susan thomas tim tom tony wang wei william zhang""".split()
)
"""After "I'm", these are names in lower case too."""

CHINESE_WORDS = frozenset(
    "方便 高兴 高级 黄金 白天 明天 今天 安全 安心 平安 成功 健康 快乐 阳光 文明 东西 时间".split()
)
"""Given names and nicknames that are more often ordinary words."""

CHINESE_SURNAME = (
    "(?:欧阳|司马|上官|诸葛|东方|皇甫|慕容|司徒|令狐|夏侯|["
    "王李张刘陈杨黄赵吴周徐孙马朱胡郭何林高罗郑梁谢宋唐许韩邓冯曹彭曾肖萧田董潘袁蔡蒋余于杜叶程魏苏吕丁任卢姚沈钟"
    "姜崔谭陆范汪廖石金韦贾夏付傅方邹熊白孟秦邱侯江尹薛闫段雷龙黎史陶贺毛郝顾龚邵万覃武钱戴严莫孔向常汤康易乔赖文"
    "施洪辛柯庄温季俞章鲁葛伍申尤毕聂焦邢路岳齐梅涂童关苗凌纪翁甘裴欧柳殷颜倪樊兰安張劉陳楊黃趙吳孫鄭謝許鄧馮"
    "])"
)
