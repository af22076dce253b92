# A sample office desk. Every handler returns fixed text, so nothing is really booked, filed or changed.
- {domain: hr, description: "Leave, payslips, colleagues and company policies. 请假、工资单、同事和公司制度。"}
- {domain: it, description: "IT faults, tickets and passwords. IT 故障、工单和密码。"}
- {domain: expenses, description: "Expense claims and their payment. 费用报销和打款进度。"}
- {domain: rooms, description: "Finding, booking and releasing meeting rooms. 会议室的查询、预订和取消。"}

- name: get_leave_balance
  domain: hr
  title: {en: Leave balance, zh: 假期余额}
  description: Show how many days of leave the user has left this year.
  when: The user asks how much leave they have left or have used.
  when_not: "They want to take time off: use request_leave. They ask about the rules: use get_policy."
  examples:
    - How many vacation days do I have left?
    - Show my sick leave balance
    - How much leave have I used this year?
    - 我还剩几天年假？
    - 查询我的假期余额
  effect: read
  parameters:
    type: object
    properties:
      leave_type:
        type: string
        description: One kind of leave. Leave it out for all.
        enum: [annual, sick, personal]
        x-titles: {en: Kind of leave, zh: 假期类型}
        x-labels:
          annual: {en: [Annual, vacation, holiday, PTO], zh: [年假, 年休假]}
          sick: {en: [Sick, medical], zh: [病假]}
          personal: {en: [Personal], zh: [事假]}
  text: You have 9 days of annual leave, 5 of sick leave and 3 of personal leave left.

- name: request_leave
  domain: hr
  title: {en: Request leave, zh: 请假}
  description: Send a request for whole days of leave to the user's manager.
  when: The user wants to take time off, or reports being off sick.
  when_not: "They ask what is left: use get_leave_balance. They withdraw a request: use cancel_leave. They ask about the rules: use get_policy."
  examples:
    - Request annual leave from June 8 to June 12
    - I need a sick day today
    - I'd like to take next Friday off
    - 我要请年假，6月8日到6月12日
    - 帮我申请明天的事假
  effect: write
  parameters:
    type: object
    properties:
      leave_type:
        type: string
        description: The kind of leave.
        enum: [annual, sick, personal]
        x-titles: {en: Kind of leave, zh: 假期类型}
        x-labels:
          annual: {en: [Annual, vacation, holiday, PTO], zh: [年假, 年休假]}
          sick: {en: [Sick, medical], zh: [病假]}
          personal: {en: [Personal], zh: [事假]}
      start_date:
        type: string
        format: date
        description: The first day off, as YYYY-MM-DD.
        x-titles: {en: First day, zh: 开始日期}
      end_date:
        type: string
        format: date
        description: The last day off, as YYYY-MM-DD. Leave it out for a single day.
        x-titles: {en: Last day, zh: 结束日期}
    required: [leave_type, start_date]
  text: Your leave request has been sent to your manager.

- name: cancel_leave
  domain: hr
  title: {en: Withdraw leave, zh: 撤销请假}
  description: Withdraw a leave request and give the days back.
  when: The user no longer wants leave that they asked for.
  when_not: "They give up a meeting room: use cancel_room_booking. They ask about the rules: use get_policy."
  examples:
    - Cancel leave request LV-1024
    - I want to withdraw my vacation request
    - 撤销请假单 LV-1024
    - 我想取消之前申请的假期
  effect: write
  parameters:
    type: object
    properties:
      request_id:
        type: string
        description: The leave request's number.
        pattern: '^LV-\d{4}$'
        examples: [LV-1024]
        x-titles: {en: Leave request, zh: 请假单号}
    required: [request_id]
  text: The leave request has been withdrawn.

- name: get_payslip
  domain: hr
  title: {en: Payslip, zh: 工资单}
  description: Get the user's own payslip for a month, with pay, tax and deductions.
  when: The user wants a payslip, or asks what they were paid or what was deducted.
  when_not: "They ask about a reimbursement: use get_expense_status. Never for another person's pay."
  examples:
    - Show my payslip for 2025-11
    - What was my net salary in October?
    - Download my latest pay stub
    - 查看我十月份的工资单
    - 我的工资明细
  effect: read
  parameters:
    type: object
    properties:
      month:
        type: string
        description: The month, as YYYY-MM. Leave it out for the latest.
        pattern: '^\d{4}-(0[1-9]|1[0-2])$'
        examples: ["2025-11"]
        x-titles: {en: Month, zh: 月份}
  text: The payslip is ready under My documents in the HR portal.

- name: find_colleague
  domain: hr
  title: {en: Find a colleague, zh: 查找同事}
  description: Look up a colleague's team, desk, phone and email by name.
  when: The user asks who someone is, where they sit or how to reach them.
  when_not: A name is only mentioned in another request. It doesn't send messages.
  examples:
    - What is Alice Brown's phone number?
    - Look up David in the directory
    - Which department is Maria in?
    - 查一下张伟的联系方式
    - 李娜在哪个部门？
  effect: read
  parameters:
    type: object
    properties:
      name:
        type: string
        description: The colleague's name, or part of it.
        minLength: 1
        maxLength: 80
        examples: [Alice Brown, David, 张伟, 李娜]
        x-titles: {en: Name, zh: 姓名}
    required: [name]
  text: Your colleague is on the third floor, at extension 4312.

- name: get_policy
  domain: hr
  title: {en: Company policy, zh: 公司制度}
  description: Explain the company's rules on leave, expenses, remote work, passwords or meeting rooms.
  when: The user asks what is allowed, what a limit is, or how a process works.
  when_not: "They want the thing done: use request_leave, submit_expense, reset_password or book_room. They ask about their own days: use get_leave_balance."
  examples:
    - What is the remote work policy?
    - What are the limits on travel expenses?
    - How much notice must I give for leave?
    - 公司的报销制度是什么？
    - 请假有哪些规定？
  effect: read
  parameters:
    type: object
    properties:
      topic:
        type: string
        description: What the rules are about.
        enum: [leave, expenses, remote_work, passwords, rooms]
        x-titles: {en: Topic, zh: 主题}
        x-labels:
          leave: {en: [Leave, vacation, holiday, time off], zh: [休假, 请假, 年假, 病假]}
          expenses: {en: [Expenses, reimbursement], zh: [报销, 差旅]}
          remote_work: {en: [Remote work, work from home, WFH], zh: [远程办公, 居家办公]}
          passwords: {en: [Passwords, password], zh: [密码]}
          rooms: {en: [Meeting rooms, room], zh: [会议室]}
    required: [topic]
  text: The current rules are in the staff handbook, on the intranet under Policies.

- name: create_it_ticket
  domain: it
  title: {en: Report an IT problem, zh: IT 报修}
  description: Open a ticket with IT support about broken hardware, software or network.
  when: The user reports that a device, a program or the network doesn't work.
  when_not: "They forgot a password or are locked out: use reset_password. They ask about an existing ticket: use get_ticket_status."
  examples:
    - My laptop won't turn on
    - Open a ticket, the printer is jammed
    - I can't connect to the Wi-Fi, and it's urgent
    - 我的电脑开不了机
    - 打印机坏了，帮我报修
  effect: write
  parameters:
    type: object
    properties:
      problem:
        type: string
        description: What is wrong, in the user's words.
        minLength: 1
        maxLength: 300
        examples: [the printer is jammed, 电脑开不了机]
        x-titles: {en: Problem, zh: 问题描述}
      priority:
        type: string
        description: How pressing it is. Leave it out unless the user says.
        enum: [low, normal, urgent]
        x-titles: {en: Priority, zh: 优先级}
        x-labels:
          low: {en: [Low, no rush], zh: [低, 不急]}
          normal: {en: [Normal], zh: [普通]}
          urgent: {en: [Urgent, ASAP], zh: [紧急, 加急]}
    required: [problem]
  text: The ticket has been opened, and IT support will be in touch.

- name: get_ticket_status
  domain: it
  title: {en: Ticket status, zh: 工单进度}
  description: Show the progress of an IT ticket and who is working on it.
  when: The user asks about a problem that was already reported.
  when_not: "It is a new problem: use create_it_ticket. It is an expense claim: use get_expense_status."
  examples:
    - What is the status of IT-10001?
    - Has my ticket been resolved?
    - 查询工单 IT-10001 的进度
    - 我的报修处理好了吗？
  effect: read
  parameters:
    type: object
    properties:
      ticket_id:
        type: string
        description: The ticket's number.
        pattern: '^IT-\d{5}$'
        examples: [IT-10001]
        x-titles: {en: Ticket, zh: 工单号}
    required: [ticket_id]
  text: The ticket is with the desktop team, and is due within one working day.

- name: reset_password
  domain: it
  title: {en: Reset a password, zh: 重置密码}
  description: Unlock the user's own account on one system and send a password reset link.
  when: The user forgot a password, is locked out, or wants a new password.
  when_not: "The system itself is failing: use create_it_ticket. They ask about password rules: use get_policy."
  examples:
    - Reset my email password
    - I forgot my VPN password
    - My account is locked
    - 重置我的邮箱密码
    - 我忘记 VPN 密码了
  effect: write
  parameters:
    type: object
    properties:
      system:
        type: string
        description: The system that the password is for.
        enum: [email, vpn, computer, hr_portal]
        x-titles: {en: System, zh: 系统}
        x-labels:
          email: {en: [Email, mail, Outlook], zh: [邮箱, 邮件]}
          vpn: {en: [VPN], zh: [VPN]}
          computer: {en: [Computer, laptop, Windows], zh: [电脑, 开机]}
          hr_portal: {en: [HR portal], zh: [人事系统, HR系统]}
    required: [system]
  text: A reset link has been sent to your phone. It works for 15 minutes.

- name: submit_expense
  domain: expenses
  title: {en: Claim an expense, zh: 提交报销}
  description: File a claim for money that the user spent on work.
  when: The user wants to be paid back for something.
  when_not: "They ask about a claim already filed: use get_expense_status. They ask what may be claimed: use get_policy."
  examples:
    - Submit a taxi expense of 45 yuan for yesterday
    - I'd like to be reimbursed $120 for a hotel
    - File an expense claim
    - 报销昨天的打车费45元
    - 我要提交一笔餐费报销
  effect: write
  parameters:
    type: object
    properties:
      amount:
        type: number
        description: The total spent.
        minimum: 0.01
        maximum: 100000
        examples: [45]
        x-titles: {en: Amount, zh: 金额}
      currency:
        type: string
        description: The currency. Leave it out for CNY.
        enum: [CNY, USD, EUR]
        x-titles: {en: Currency, zh: 币种}
        x-labels:
          CNY: {en: [Yuan, RMB], zh: [人民币, 元]}
          USD: {en: [US dollars, dollars, $], zh: [美元, 美金]}
          EUR: {en: [Euros, euro, €], zh: [欧元]}
      category:
        type: string
        description: What it was spent on.
        enum: [transport, meals, lodging, supplies]
        x-titles: {en: Category, zh: 类别}
        x-labels:
          transport: {en: [Transport, taxi, train, flight], zh: [交通, 打车, 火车, 机票]}
          meals: {en: [Meals, lunch, dinner], zh: [餐饮, 餐费]}
          lodging: {en: [Lodging, hotel], zh: [住宿, 酒店]}
          supplies: {en: [Supplies, stationery], zh: [办公用品, 文具]}
      date:
        type: string
        format: date
        description: The day it was spent, as YYYY-MM-DD, if the user says.
        x-titles: {en: Date, zh: 消费日期}
    required: [amount, category]
  text: The claim has been filed. Please upload the receipt within seven days.

- name: get_expense_status
  domain: expenses
  title: {en: Claim status, zh: 报销进度}
  description: Show whether an expense claim has been approved and when it will be paid.
  when: The user asks about a claim that they already filed.
  when_not: "It is a new claim: use submit_expense. They ask about salary: use get_payslip."
  examples:
    - Has EXP-100200 been approved?
    - When will my reimbursement be paid?
    - 报销单 EXP-100200 审批了吗？
    - 查询我的报销进度
  effect: read
  parameters:
    type: object
    properties:
      claim_id:
        type: string
        description: The claim's number.
        pattern: '^EXP-\d{6}$'
        examples: [EXP-100200]
        x-titles: {en: Claim, zh: 报销单号}
    required: [claim_id]
  text: The claim is approved, and will be paid in the next payment run.

- name: find_free_rooms
  domain: rooms
  title: {en: Find a free room, zh: 查询空闲会议室}
  description: List the meeting rooms that are free on a day.
  when: The user asks which rooms are free, or needs a room and hasn't picked one.
  when_not: "They want a named room reserved: use book_room."
  examples:
    - Which meeting rooms are free tomorrow at 10:00?
    - Find a room for 6 people on Friday
    - 明天上午10点有哪些空闲会议室？
    - 找一间能坐6个人的会议室
  effect: read
  parameters:
    type: object
    properties:
      date:
        type: string
        format: date
        description: The day, as YYYY-MM-DD.
        x-titles: {en: Date, zh: 日期}
      start_time:
        type: string
        description: The start, as HH:MM on the 24-hour clock. Leave it out for the whole day.
        pattern: '^([01]\d|2[0-3]):[0-5]\d$'
        examples: ["10:00"]
        x-titles: {en: Start, zh: 开始时间}
      people:
        type: integer
        description: How many people it must seat.
        minimum: 1
        maximum: 60
        x-titles: {en: People, zh: 人数}
    required: [date]
  text: Maple, Cedar, Willow and Bamboo are free.

- name: book_room
  domain: rooms
  title: {en: Book a room, zh: 预订会议室}
  description: Reserve a named meeting room at a day and time.
  when: The user wants a particular room reserved.
  when_not: "They only ask what is free: use find_free_rooms. They give a room up: use cancel_room_booking."
  examples:
    - Book Maple tomorrow at 14:00 for 60 minutes
    - Reserve the Cedar room for Friday at 9am
    - 预订明天下午2点的枫树厅
    - 帮我预约雪松厅，周五上午9点，一小时
  effect: write
  parameters:
    type: object
    properties:
      room:
        type: string
        description: The room.
        enum: [maple, cedar, willow, bamboo]
        x-titles: {en: Room, zh: 会议室}
        x-labels:
          maple: {en: [Maple], zh: [枫树厅, 枫树]}
          cedar: {en: [Cedar], zh: [雪松厅, 雪松]}
          willow: {en: [Willow], zh: [柳树厅, 柳树]}
          bamboo: {en: [Bamboo], zh: [竹林厅, 竹林]}
      date:
        type: string
        format: date
        description: The day, as YYYY-MM-DD.
        x-titles: {en: Date, zh: 日期}
      start_time:
        type: string
        description: The start, as HH:MM on the 24-hour clock.
        pattern: '^([01]\d|2[0-3]):[0-5]\d$'
        examples: ["14:00"]
        x-titles: {en: Start, zh: 开始时间}
      minutes:
        type: integer
        description: How long, in minutes. Leave it out for an hour.
        minimum: 15
        maximum: 480
        x-titles: {en: Minutes, zh: 时长（分钟）}
    required: [room, date, start_time]
  text: The room is booked, and the invitation is in your calendar.

- name: cancel_room_booking
  domain: rooms
  title: {en: Cancel a room booking, zh: 取消会议室预订}
  description: Cancel a meeting room booking and free the room.
  when: The user no longer needs a room that they booked.
  when_not: "They withdraw time off: use cancel_leave. They ask about the rules: use get_policy."
  examples:
    - Cancel booking BK-2001
    - I no longer need my meeting room
    - 取消会议室预订 BK-2001
    - 帮我退订会议室
  effect: write
  parameters:
    type: object
    properties:
      booking_id:
        type: string
        description: The booking's number.
        pattern: '^BK-\d{4}$'
        examples: [BK-2001]
        x-titles: {en: Booking, zh: 预订号}
    required: [booking_id]
  text: The booking has been cancelled.
